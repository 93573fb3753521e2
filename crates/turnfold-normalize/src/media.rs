//! Files of any media type, as blocks.

use turnfold::wire::{AudioBlock, Base64Media, Block, FileBlock, ImageBlock, Media, UrlMedia};

/// Where a file's bytes are.
pub(crate) enum Payload {
    /// At this URL, or in it if it is a `data:` URL.
    Url(String),
    Base64(String),
}

/// An `image`, `audio` or `file` block, as the media type says. That may be empty if unknown.
pub(crate) fn media_block(payload: Payload, media_type: &str, filename: Option<String>) -> Block {
    let inline = match &payload {
        Payload::Url(url) => split_data_url(url),
        Payload::Base64(data) => Some((media_type, data.as_str())),
    };
    let media_type =
        inline.map_or(media_type, |(own, _)| if own.is_empty() { media_type } else { own });
    let source: Media = match (inline, &payload) {
        (Some((_, data)), _) => Base64Media::new(media_type, data).into(),
        (None, Payload::Url(url) | Payload::Base64(url)) => {
            let media_type = (!media_type.is_empty()).then(|| media_type.to_owned());
            UrlMedia { media_type, ..UrlMedia::new(url) }.into()
        }
    };
    match (media_type.split('/').next(), filename) {
        (Some("image"), None) => ImageBlock::new(source).into(),
        (Some("audio"), None) => AudioBlock::new(source).into(),
        (_, filename) => FileBlock { filename, ..FileBlock::new(source) }.into(),
    }
}

/// The media type and the base64 of a `data:` URL.
pub(crate) fn split_data_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}
