mod tax;

use pyo3::prelude::*;

#[pyfunction]
fn gross(net: u64) -> u64 {
    net + tax::on(net)
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(gross, module)?)
}
