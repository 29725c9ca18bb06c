// How the manifest of a video or audio stream is recognised: by its media type or, under a vague one, by its URL.
export const STREAM_TYPES = /^(?:\w+\/(?:x-|vnd\.apple\.)?mpegurl|application\/(?:dash\+xml|vnd\.ms-sstr\+xml))$/;
export const STREAM_URLS = /^[^?#]*\.(?:m3u8|mpd)(?:[?#]|$)/i;

export const isStream = ({ url, contentType = '' }: { url: string; contentType?: string }): boolean =>
  STREAM_TYPES.test(contentType) || STREAM_URLS.test(url);
