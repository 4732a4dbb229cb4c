//! What the settings reference calls those values of `tctx.toml` that have a reader of their own.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

use super::config::{Argv, GuardedTests, Place, Seconds, Switch};
use super::globs::Patterns;
use super::remote::Span;

macro_rules! formats {
    ($($kind:ty: $format:literal $(for $parameter:ident)?,)*) => {$(
        impl$(<const $parameter: u64>)? JsonSchema for $kind {
            fn schema_name() -> Cow<'static, str> {
                $format.into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "format": $format })
            }
        }
    )*};
}

formats! {
    Argv: "command",
    GuardedTests: "glob",
    Patterns: "list of globs",
    Place: "path",
    Seconds<DEFAULT>: "seconds" for DEFAULT,
    Span: "time",
    Switch: "boolean",
}

/// A default is shown only if it can be written.
impl<const DEFAULT: u64> Serialize for Seconds<DEFAULT> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.unwrap_or_default().as_secs().serialize(serializer)
    }
}

impl Serialize for Patterns {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.texts().serialize(serializer)
    }
}
