use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn corners() -> i32 {
    4
}
