use crate::weights::gross as with_tare;

pub struct Parcel(pub u32);

impl Parcel {
    pub fn cost(&self) -> u32 {
        with_tare(self.0) * 3
    }

    pub fn label(&self) -> &str {
        "parcel"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn costs() {
        assert_eq!(Parcel(1).cost(), 9);
    }

    #[test]
    fn labels() {
        assert_eq!(Parcel(1).label(), "parcel");
    }
}
