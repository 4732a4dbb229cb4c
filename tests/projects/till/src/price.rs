pub fn total(net: u32) -> u32 {
    net * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles() {
        assert_eq!(total(2), 4);
    }

    #[test]
    fn zero() {
        assert_eq!(total(0), 0);
    }
}
