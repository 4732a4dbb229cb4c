pub fn gross(net: u32) -> u32 {
    net + 2
}

#[no_mangle]
pub extern "C" fn depot_tare() -> u32 {
    tare()
}

fn tare() -> u32 {
    2
}
