//! An image of a prompt: a file, or its bytes.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer};

#[derive(Clone)]
pub enum Image {
    Path(PathBuf),
    /// Still in base64, as options are read on the main thread.
    Encoded(String),
}

impl Image {
    /// Only for bytes that are known to be an image of one of the four formats.
    pub fn data_url(encoded: &str) -> String {
        let start = Self::decode(&encoded[..encoded.floor_char_boundary(16)]);
        let format = image::guess_format(&start).unwrap_or(image::ImageFormat::Png);
        format!("data:{};base64,{encoded}", format.to_mime_type())
    }

    pub fn decode(encoded: &str) -> Vec<u8> {
        // `js/options.ts` has encoded it. No bytes are no image, and are refused as such.
        BASE64_STANDARD.decode(encoded).unwrap_or_default()
    }
}

/// `js/options.ts` writes bytes as `["bytes", base64]`.
impl<'de> Deserialize<'de> for Image {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Path(PathBuf),
            Tagged(String, String),
        }
        match Written::deserialize(deserializer) {
            Ok(Written::Path(path)) => Ok(Self::Path(path)),
            Ok(Written::Tagged(tag, encoded)) if tag == "bytes" => Ok(Self::Encoded(encoded)),
            _ => Err(D::Error::invalid_type(Unexpected::Other("value"), &"a path or a Uint8Array")),
        }
    }
}
