//! Makes Python's objects of a part that is no single array.

use dt_core::definition::{Node, Note};
use dt_file::numpy::{Array, Dtype, Slice};
use dt_file::{Part, Value};
use numpy::{PyArray1, PyArrayDescr, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use std::collections::HashMap;

pub enum Fault {
    File(dt_core::Error),
    Python(PyErr),
}

impl From<dt_core::Error> for Fault {
    fn from(error: dt_core::Error) -> Self {
        Self::File(error)
    }
}

impl From<PyErr> for Fault {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

type Object<'py> = Bound<'py, PyAny>;

/// What `numpy.dtype` takes for a type.
pub fn dtype<'py>(py: Python<'py>, of: &Dtype) -> PyResult<Object<'py>> {
    match of {
        Dtype::Plain(text) => text.into_bound_py_any(py),
        Dtype::Array(len, element) => match dtype(py, element)?.cast_into::<PyTuple>() {
            Ok(inner) => {
                (inner.get_item(0)?, (len,).into_pyobject(py)?.add(inner.get_item(1)?)?).into_bound_py_any(py)
            }
            Err(other) => (other.into_inner(), (len,)).into_bound_py_any(py),
        },
        Dtype::Fields(fields) => {
            let fields = fields.iter().map(|(name, field)| Ok((name, dtype(py, field)?)));
            fields.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
    }
}

pub struct Builder<'py> {
    py: Python<'py>,
    /// That of the elements of each type of array that has been met.
    dtypes: HashMap<usize, Bound<'py, PyArrayDescr>>,
}

impl<'py> Builder<'py> {
    pub fn new(py: Python<'py>) -> Self {
        Self { py, dtypes: HashMap::new() }
    }

    pub fn part(&mut self, part: &Part<'_>) -> Result<Object<'py>, Fault> {
        stacker::maybe_grow(256 << 10, 4 << 20, || self.inside(part))
    }

    fn inside(&mut self, part: &Part<'_>) -> Result<Object<'py>, Fault> {
        let (py, types, node) = (self.py, part.types(), part.node());
        if types.note(node) == Some(Note::Map) {
            let map = PyDict::new(py);
            for entry in part.children()? {
                let entry = entry?;
                map.set_item(self.value(&entry.child(0)?.value()?)?, self.part(&entry.child(1)?)?)?;
            }
            return Ok(map.into_any());
        }
        let is_list = types.element(node).is_some() || part.shape()?.is_some();
        if is_list && let Some(array) = Array::new(part)? {
            return self.array(node, &array);
        }
        Ok(match &types.nodes()[node] {
            Node::Array(..) | Node::Buffer(..) => PyList::new(
                py,
                part.children()?.map(|element| self.part(&element?)).collect::<Result<Vec<_>, _>>()?,
            )?
            .into_any(),
            Node::Struct(members) => {
                let fields = PyDict::new(py);
                for (member, field) in members.iter().zip(part.children()?) {
                    fields.set_item(&member.name, self.part(&field?)?)?;
                }
                fields.into_any()
            }
            _ => match part.variant()? {
                Some((case, _)) if types.content(node).is_some() && case.name == "None" => {
                    py.None().into_bound(py)
                }
                Some((_, fields)) if types.content(node).is_some() => self.part(&fields.child(0)?)?,
                Some((case, fields)) if fields.count()? > 0 => {
                    PyDict::from_sequence(&[(&case.name, self.part(&fields)?)].into_bound_py_any(py)?)?
                        .into_any()
                }
                _ => self.value(&part.value()?)?,
            },
        })
    }

    fn array(&mut self, node: usize, array: &Array<'_, '_>) -> Result<Object<'py>, Fault> {
        let (shape, order) = (array.shape(), array.order());
        if !self.dtypes.contains_key(&node) {
            self.dtypes.insert(node, PyArrayDescr::new(self.py, dtype(self.py, &array.record.dtype())?)?);
        }
        let slices: Vec<Slice> = shape.iter().map(|&count| Slice { start: 0, step: 1, count }).collect();
        let size = shape.iter().fold(array.record.size, |size, &len| size.saturating_mul(len as usize));
        let numpy = self.py.import("numpy")?;
        let buffer =
            numpy.call_method1("empty", (size, "u1"))?.cast_into::<PyArray1<u8>>().map_err(PyErr::from)?;
        array.read(&slices, buffer.readwrite().as_slice_mut().map_err(PyErr::from)?)?;
        let stored_shape: Vec<u64> = order.iter().map(|&axis| shape[axis]).collect();
        let stored = numpy.call_method1("ndarray", (stored_shape, &self.dtypes[&node], buffer))?;
        Ok(if order.is_sorted() {
            stored
        } else {
            stored.call_method1("transpose", (numpy.call_method1("argsort", (order,))?,))?
        })
    }

    /// A scalar, a text, or a key, whose lists and structs are tuples so that it has a hash.
    fn value(&self, value: &Value) -> PyResult<Object<'py>> {
        let py = self.py;
        let tuple = |values: &mut dyn Iterator<Item = &Value>| {
            let objects = values.map(|value| stacker::maybe_grow(256 << 10, 4 << 20, || self.value(value)));
            PyTuple::new(py, objects.collect::<PyResult<Vec<_>>>()?).map(Bound::into_any)
        };
        match value {
            Value::Bool(truth) => truth.into_bound_py_any(py),
            Value::Char(character) => character.into_bound_py_any(py),
            Value::Unsigned(number) => number.into_bound_py_any(py),
            Value::Signed(number) => number.into_bound_py_any(py),
            Value::F32(number) => number.into_bound_py_any(py),
            Value::F64(number) => number.into_bound_py_any(py),
            Value::F128(number) => number.to_bits().to_ne_bytes().into_bound_py_any(py),
            Value::Text(text) => text.into_bound_py_any(py),
            Value::List(all) => tuple(&mut all.iter()),
            Value::Struct(fields) => tuple(&mut fields.iter().map(|(_, field)| field)),
            Value::Variant(name, fields) if fields.is_empty() => name.into_bound_py_any(py),
            Value::Variant(name, fields) => {
                (name, tuple(&mut fields.iter().map(|(_, field)| field))?).into_bound_py_any(py)
            }
            _ => Err(crate::Error::new_err("this kind of value is unknown")),
        }
    }
}
