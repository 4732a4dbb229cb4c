pub mod incomes;
pub mod parcels;
mod weights;

pub use weights::gross as weigh;
