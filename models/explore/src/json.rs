//! What serde's derives would write. Building those takes longer than building this whole crate.

/// Gives a fieldless enum its names: `Display`, and the same in JSON unless a second is given.
macro_rules! named {
    ($type:ident { $($variant:ident: $name:literal $(as $json:literal)?),* $(,)? }) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name),* })
            }
        }

        impl serde_core::Serialize for $type {
            fn serialize<S: serde_core::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(match self { $(Self::$variant => [$($json,)? $name][0]),* })
            }
        }

        impl<'de> serde_core::Deserialize<'de> for $type {
            fn deserialize<D: serde_core::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                const NAMES: &[&str] = &[$([$($json,)? $name][0]),*];
                let name = String::deserialize(input)?;
                match NAMES.iter().position(|known| *known == name) {
                    Some(at) => Ok([$(Self::$variant),*][at]),
                    None => Err(serde_core::de::Error::unknown_variant(&name, NAMES)),
                }
            }
        }
    };
}

/// Writes a struct as a JSON object of these fields.
macro_rules! serialize {
    ($type:ident $(<$parameter:ident>)? { $($field:ident),* $(,)? }) => {
        impl$(<$parameter: serde_core::Serialize>)? serde_core::Serialize for $type$(<$parameter>)? {
            fn serialize<S: serde_core::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                use serde_core::ser::SerializeMap;
                let mut object = out.serialize_map(None)?;
                $(object.serialize_entry(stringify!($field), &self.$field)?;)*
                object.end()
            }
        }
    };
}

/// Writes and reads a struct as a JSON object of these fields. A missing one reads as null.
macro_rules! stored {
    ($type:ident $(<$parameter:ident>)? { $($field:ident),* $(,)? }) => {
        $crate::json::serialize!($type$(<$parameter>)? { $($field),* });

        impl<'de, $($parameter: serde_core::de::DeserializeOwned)?> serde_core::Deserialize<'de>
            for $type$(<$parameter>)?
        {
            fn deserialize<D: serde_core::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let mut object = serde_json::Map::deserialize(input)?;
                Ok(Self { $($field: $crate::json::field(&mut object, stringify!($field))?),* })
            }
        }
    };
}

pub(crate) use {named, serialize, stored};

pub(crate) fn field<T: serde_core::de::DeserializeOwned, E: serde_core::de::Error>(
    object: &mut serde_json::Map<String, serde_json::Value>,
    name: &'static str,
) -> Result<T, E> {
    match object.remove(name) {
        Some(value) => T::deserialize(value).map_err(|why| E::custom(format!("`{name}`: {why}"))),
        None => T::deserialize(serde_json::Value::Null).map_err(|_| E::missing_field(name)),
    }
}
