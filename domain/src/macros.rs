//! The derives and serde settings that the domain's types share.

/// Structs in camelCase that refuse unknown fields. `field?: T` is an `Option<T>` that is left out when absent.
#[macro_export]
macro_rules! records {
    ($($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[$field_meta:meta])* $field:ident $(?: $optional:ty)? $(: $required:ty)?),* $(,)?
    })*) => {$(
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        $(#[$meta])*
        $vis struct $name {$(
            $(#[$field_meta])*
            $(#[serde(default, skip_serializing_if = "Option::is_none")] $vis $field: Option<$optional>,)?
            $($vis $field: $required,)?
        )*}
    )*};
}

/// Enums that are written in the given case and read in any. `= "WORD"` is another spelling to accept.
macro_rules! words {
    ($($(#[$meta:meta])* pub enum $name:ident as $case:tt { $($(#[$word_meta:meta])* $word:ident $(= $alias:literal)?),* $(,)? })*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, utoipa::ToSchema)]
        #[derive(strum::Display, strum::VariantNames, strum::VariantArray)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        $(#[$meta])*
        pub enum $name { $($(#[$word_meta])* $word),* }

        impl $name {
            pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;
            pub const WORDS: &[&str] = <Self as strum::VariantNames>::VARIANTS;
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                $($(if text.eq_ignore_ascii_case($alias) { return Ok(Self::$word); })?)*
                let known = Self::WORDS.iter().position(|word| word.eq_ignore_ascii_case(text));
                known.map(|at| Self::ALL[at]).ok_or_else(|| format!("expected one of {}", Self::WORDS.join(", ")))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

/// An aggregate's events. A variant's name is its event type.
macro_rules! events {
    ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize, strum::AsRefStr, strum::VariantNames)]
        #[serde(rename_all_fields = "camelCase")]
        #[allow(clippy::large_enum_variant)]
        $(#[$meta])*
        pub enum $name { $($body)* }
    };
}
