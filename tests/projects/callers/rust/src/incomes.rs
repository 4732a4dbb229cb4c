pub fn gross(pay: u32) -> u32 {
    pay * 2
}

pub fn unused() {}

#[test]
fn namesake() {
    assert_eq!(gross(1), 2);
}
