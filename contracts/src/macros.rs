//! The methods that the messages of each direction share.

/// All the messages of one direction. `as "type"` tells apart those that share a subject.
macro_rules! messages {
    ($(#[$meta:meta])* $name:ident { $($variant:ident($payload:ty) = $kind:literal $(as $type:literal)?),* $(,)? }) => {
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        #[allow(clippy::large_enum_variant)]
        $(#[$meta])*
        pub enum $name { $($variant($payload)),* }

        impl $name {
            /// The kind in each subject of this direction.
            pub const KINDS: &[&str] = &[$($kind),*];

            /// The kind in this message's subject.
            pub fn kind(&self) -> &'static str {
                match self { $(Self::$variant(_) => $kind),* }
            }

            /// What names this message: its kind, unless several share that.
            pub fn message_type(&self) -> &'static str {
                match self { $(Self::$variant(_) => [$($type,)? $kind][0]),* }
            }

            /// Reads a message that came on a subject of this kind.
            pub fn decode(kind: &str, bytes: &[u8]) -> Result<Envelope<Self>, $crate::DecodeError> {
                $(if kind == $kind $(&& $crate::json::has_type(bytes, $type))? {
                    return Ok($crate::decode::<Envelope<$payload>>(bytes)?.map(Self::$variant));
                })*
                Err($crate::DecodeError::unknown(kind))
            }

            /// The JSON Schema of each message with its envelope, by message type.
            pub fn schemas() -> Vec<(&'static str, schemars::Schema)> {
                // Tools such as Foxglove follow no references.
                let settings = schemars::generate::SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
                let generator = || settings.clone().into_generator();
                vec![$(([$($type,)? $kind][0], generator().into_root_schema_for::<Envelope<$payload>>())),*]
            }
        }
    };
}
