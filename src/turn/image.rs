//! Refuses an image that Codex would replace with a note to the model.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek};

use image::{ImageError, ImageFormat, ImageReader};

use crate::event::{ErrorCode, Failure};
use crate::options::Image;

const FORMATS: [ImageFormat; 4] = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];

/// Decodes it with the library that Codex uses, and like Codex goes by its content alone. Blocks.
pub fn check(image: &Image, index: usize) -> Result<(), Failure> {
    match image {
        Image::Encoded(encoded) => check_content(Cursor::new(Image::decode(encoded)), &format!("images[{index}]")),
        Image::Path(path) => {
            let name = path.display().to_string();
            if !path.is_file() {
                return Err(refusal(&name, "is not a file. Fix its path."));
            }
            let file = File::open(path).map_err(|error| refusal(&name, &format!("cannot be read: {error}.")))?;
            check_content(BufReader::new(file), &name)
        }
    }
}

fn refusal(name: &str, problem: &str) -> Failure {
    Failure::of(ErrorCode::InvalidInput, format!("The image {name} {problem}"))
}

fn check_content(content: impl BufRead + Seek, name: &str) -> Result<(), Failure> {
    let refuse = |problem: &str| refusal(name, problem);
    let reader = ImageReader::new(content)
        .with_guessed_format()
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
