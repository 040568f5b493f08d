//! A matrix of a fixed size is stored by columns, and people go by rows.

use dt_core::Result;
use dt_core::definition::Matrix;
use dt_file::Part;

/// Rows with no columns take no bytes, so the size of the file does not bound them.
const MAX_EMPTY_ROWS: u64 = 1 << 10;

/// Goes through the elements as they are stored, and gives `add` each with what it has made of that row so far.
pub fn rows<'f, Row: Default>(
    part: &Part<'f>,
    matrix: Matrix,
    mut add: impl FnMut(&mut Row, Part<'f>) -> Result<()>,
) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    if matrix.columns == 0 {
        if matrix.rows > MAX_EMPTY_ROWS {
            return Err(error!(Limit, "a matrix with no columns has over {MAX_EMPTY_ROWS} rows"));
        }
        rows.resize_with(matrix.rows as usize, Row::default);
    }
    for column in part.children()? {
        for (row, element) in column?.children()?.enumerate() {
            if row == rows.len() {
                rows.push(Row::default());
            }
            add(&mut rows[row], element?)?;
        }
    }
    Ok(rows)
}
