//! Refuses an image that Codex would replace with a note to the model.

use std::path::Path;

use image::{ImageError, ImageFormat, ImageReader};

use crate::event::{ErrorCode, Failure};

const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];

/// Decodes it with the library that Codex uses, and like Codex goes by its content alone. Blocks.
pub fn check(path: &Path) -> Result<(), Failure> {
    let refuse =
        |problem: &str| Failure::of(ErrorCode::InvalidInput, format!("The image {} {problem}", path.display()));
    if !path.is_file() {
        return Err(refuse("is not a file. Fix its path."));
    }
    let reader = std::fs::File::open(path)
        .and_then(|file| ImageReader::new(std::io::BufReader::new(file)).with_guessed_format())
        .map_err(|error| refuse(&format!("cannot be read: {error}.")))?;
    if !reader.format().is_some_and(|format| FORMATS.contains(&format)) {
        return Err(refuse("is not a PNG, JPEG, GIF or WebP file, so Codex would leave it out. Convert it."));
    }
    match reader.decode() {
        Ok(_) => Ok(()),
        Err(ImageError::Limits(_)) => Err(refuse("has over 512 MiB of pixels. Scale it down.")),
        Err(error) => Err(refuse(&format!("is damaged, so Codex would leave it out: {error}. Save it again."))),
    }
}
