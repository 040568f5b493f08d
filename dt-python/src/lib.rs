//! The native half of the Python package `dtfile`. The other half has the calls that users see.

mod objects;

use dt_core::definition::{Node, Note};
use dt_file::Part;
use dt_file::numpy::{Array, Dtype, Slice};
use numpy::PyReadwriteArray1;
use pyo3::exceptions::{PyException, PyOSError};
use pyo3::prelude::*;
use std::path::PathBuf;

pyo3::create_exception!(dtfile, Error, PyException, "A file is damaged, or has no such part.");

/// What a part is, as far as that takes no reading of its elements.
#[pyclass(frozen, get_all)]
struct Facts {
    /// Of a struct.
    fields: Option<Vec<String>>,
    /// Of a list or a map.
    count: Option<u64>,
    is_map: bool,
    /// Its type in a few words.
    spelling: String,
    /// Of an array: its shape, its axes in the order of the file, and what `numpy.dtype` takes for it.
    array: Option<(Vec<u64>, Vec<usize>, Py<PyAny>)>,
}

/// An open file. A part belongs to one thread, so each call finds its own anew, by the paths that lead to it.
#[pyclass(frozen)]
struct File {
    path: PathBuf,
    file: dt_file::File,
}

fn raise(error: dt_core::Error, path: &std::path::Path) -> PyErr {
    match error.io_error().and_then(|io| Some((io.raw_os_error()?, io.kind()))) {
        Some((number, kind)) => PyOSError::new_err((number, kind.to_string(), path.as_os_str().to_owned())),
        None => Error::new_err(error.with_file(path).to_string()),
    }
}

/// The part itself, or what its `Option`s hold.
fn present(part: Part<'_>) -> dt_core::Result<Part<'_>> {
    match part.variant()? {
        Some((case, fields)) if case.name == "Some" && part.types().content(part.node()).is_some() => {
            present(fields.child(0)?)
        }
        _ => Ok(part.clone()),
    }
}

impl File {
    fn part(&self, paths: &[String]) -> dt_core::Result<Part<'_>> {
        paths.iter().try_fold(present(self.file.root()?)?, |part, path| {
            let is_field = part.types().members(part.node()).iter().any(|member| member.name == *path);
            present(if is_field { part.field(path)? } else { part.at(path)? })
        })
    }
}

#[pymethods]
impl File {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let file = py.detach(|| dt_file::open(&path)).map_err(|error| raise(error, &path))?;
        // Without the notes of its index, a matrix would be read transposed.
        match file.index_fault() {
            Some(fault) => Err(raise(fault.clone(), &path)),
            None => Ok(Self { path, file }),
        }
    }

    fn facts(&self, py: Python<'_>, paths: Vec<String>) -> PyResult<Facts> {
        let find = || {
            let part = self.part(&paths)?;
            let (types, array) = (part.types(), Array::new(&part)?);
            let facts = Facts {
                fields: match &types.nodes()[part.node()] {
                    Node::Struct(members) if part.shape()?.is_none() => {
                        Some(members.iter().map(|member| member.name.clone()).collect())
                    }
                    _ => None,
                },
                count: types.element(part.node()).map(|_| part.count()).transpose()?,
                is_map: types.note(part.node()) == Some(Note::Map),
                spelling: types.spell(part.node()),
                array: None,
            };
            Ok((facts, array.map(|array| (array.shape(), array.order(), array.record.dtype()))))
        };
        let (facts, array): (Facts, Option<(_, _, Dtype)>) =
            py.detach(find).map_err(|error| raise(error, &self.path))?;
        let array = array
            .map(|(shape, order, dtype)| PyResult::Ok((shape, order, objects::dtype(py, &dtype)?.unbind())));
        Ok(Facts { array: array.transpose()?, ..facts })
    }

    /// Fills a buffer with the start, the step and the count of each axis of an array.
    fn fill(
        &self,
        py: Python<'_>,
        paths: Vec<String>,
        slices: Vec<[u64; 3]>,
        mut buffer: PyReadwriteArray1<'_, u8>,
    ) -> PyResult<()> {
        let slices: Vec<Slice> =
            slices.into_iter().map(|[start, step, count]| Slice { start, step, count }).collect();
        let bytes = buffer.as_slice_mut()?;
        let read = || Array::new(&self.part(&paths)?)?.map_or(Ok(()), |array| array.read(&slices, bytes));
        py.detach(read).map_err(|error| raise(error, &self.path))
    }

    /// Any part, as Python's objects.
    fn read<'py>(&self, py: Python<'py>, paths: Vec<String>) -> PyResult<Bound<'py, PyAny>> {
        let part = self.part(&paths).map_err(|error| raise(error, &self.path))?;
        objects::Builder::new(py).part(&part).map_err(|fault| match fault {
            objects::Fault::File(error) => raise(error, &self.path),
            objects::Fault::Python(error) => error,
        })
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Error, File};
}
