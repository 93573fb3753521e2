//! Images, files and audio.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use turnfold::json::{Map, Value};
use turnfold::wire::{AudioBlock, Base64Media, FileMedia, ImageBlock, Media, UrlMedia};

use crate::deviation::NATIVE_SHAPE;
use crate::loose::{boxed, text};
use crate::media::split_data_url;
use crate::{Emitter, Msg};

/// Reads a data URL, a link, bare base64 of `media_type`, or an object that holds one or a file id.
pub(crate) fn from_data_or_url(value: &Value, media_type: &str) -> Option<Media> {
    if let Some(id) = ["file_id", "fileId", "id"].iter().find_map(|key| text(&value[key])) {
        return Some(FileMedia::new(id).into());
    }
    let content = text(value).or(text(&value["url"])).or(text(&value["data"]))?;
    Some(match split_data_url(content) {
        Some((media_type, data)) => Base64Media::new(media_type, data).into(),
        None if content.contains(':') => UrlMedia::new(content).into(),
        None => Base64Media::new(text(&value["mediaType"]).unwrap_or(media_type), content).into(),
    })
}

/// The image in a content part, under any of the names that it goes by.
pub(crate) fn image(part: &Value) -> Option<ImageBlock> {
    let places = [&part["image_url"], &part["image"], part];
    places.into_iter().find_map(|place| from_data_or_url(place, "image/png")).map(ImageBlock::new)
}

/// A spoken answer. Each fragment is base64 on its own, so their texts cannot be joined.
#[derive(Default)]
pub(crate) struct Audio {
    bytes: Vec<u8>,
    /// What the provider wants back, such as the `id`.
    pub replay: Map,
}

impl Audio {
    /// Adds a fragment.
    pub fn push(&mut self, message: Msg, fragment: &str, out: &mut Emitter<'_>) {
        match STANDARD.decode(fragment) {
            Ok(bytes) => self.bytes.extend(bytes),
            Err(error) => {
                out.forgive(NATIVE_SHAPE, format!("a piece of audio is not base64: {error}"));
                out.carry(out.turn_of(message), "audio", fragment.into());
            }
        }
    }

    /// Adds the audio to the message, if there was any.
    pub fn finish(self, message: Msg, out: &mut Emitter<'_>) {
        if self.bytes.is_empty() && self.replay.is_empty() {
            return;
        }
        // No frame names the encoding. Only raw samples can be streamed, and files have a header.
        let headers = [("RIFF", "wav"), ("ID3", "mpeg"), ("fLaC", "flac"), ("OggS", "ogg")];
        let header = headers.iter().find(|(magic, _)| self.bytes.starts_with(magic.as_bytes()));
        let media_type = format!("audio/{}", header.map_or("pcm", |(_, name)| name));
        let block = AudioBlock::new(Base64Media::new(media_type, STANDARD.encode(self.bytes)));
        let provider_metadata = boxed(self.replay);
        out.block(message, AudioBlock { provider_metadata, ..block });
    }
}
