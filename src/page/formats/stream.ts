// The manifests of streams. An HLS playlist (RFC 8216) is read for one rendition, with its sound and subtitles. A playlist is
// read once, so a live stream ends with the segments that it lists then. Whatever is not taken makes the reading `unread`.
import { assetReference } from '../links.js';
import { emptyReading } from '../reading.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

/** 1280 by 720. */
const MAX_REPLAYED_PIXELS = 921_600;
const MAX_SUBSTITUTED_CHARACTERS = 20_000_000;
const ATTRIBUTE = /(?:^|,)\s*([A-Z\d-]+)=(?:"([^"]*)"|([^,]*))/g;
const OTHER_SCHEME = /^(?!https?:|data:)[a-z][a-z\d+.-]*:/i;

type Attributes = Partial<Record<string, string>>;

interface Variant {
  uri: string;
  attributes: Attributes;
  /** 0 if the playlist does not say. */
  pixels: number;
}

const attributesOf = (list: string): Attributes =>
  Object.fromEntries([...list.matchAll(ATTRIBUTE)].map(([, name, quoted, bare]) => [name!, quoted ?? bare!.trim()]));

function variantOf(uri: string, attributes: Attributes): Variant {
  const [, width = 0, height = 0] = /^(\d+)x(\d+)/.exec(attributes.RESOLUTION ?? '') ?? [];
  return { uri, attributes, pixels: Number(width) * Number(height) };
}

/**
 * ReplayWeb.page offers a player only the first of the largest variants up to 720p, or else the smallest, so no other would
 * replay. Where that one is only sound, the smallest picture is kept too.
 */
function chosenAmong(variants: Variant[]): Variant[] {
  const bySize = variants.toSorted((a, b) => a.pixels - b.pixels);
  const pixels = (bySize.findLast((variant) => variant.pixels <= MAX_REPLAYED_PIXELS) ?? bySize[0])?.pixels;
  const replayed = bySize.find((variant) => variant.pixels === pixels);
  const picture = pixels === 0 ? bySize.find((variant) => variant.pixels > 0) : undefined;
  return [replayed, picture].filter((variant) => variant !== undefined);
}

/** What a playlist names that is needed to play it, and why the rest cannot be had. */
export function readPlaylist(text: string): { uris: string[]; unread: string | undefined } {
  const uris: string[] = [];
  const variants: Variant[] = [];
  const renditions: Attributes[] = [];
  const variables = new Map<string, string>();
  /** The tags since the last URI, which describe the next. */
  let next: { variant?: Attributes; isGap?: true } = {};
  let hasDrm = false;
  let substituted = 0;
  const valueOf = (whole: string, name: string): string => {
    const value = variables.get(name) ?? whole;
    substituted += value.length;
    return substituted > MAX_SUBSTITUTED_CHARACTERS ? whole : value;
  };
  for (const written of text.split(/[\r\n]+/)) {
    const line = written.trim().replace(/\{\$([\w-]+)\}/g, valueOf);
    if (line !== '' && !line.startsWith('#')) {
      if (next.variant) variants.push(variantOf(line, next.variant));
      else if (!next.isGap) uris.push(line);
      next = {};
    }
    const [, tag, list = ''] = /^#EXT-X-([A-Z-]+):?(.*)/.exec(line) ?? [];
    const attributes = attributesOf(list);
    const { URI, NAME, VALUE, KEYFORMAT = 'identity' } = attributes;
    if (tag === 'STREAM-INF') next.variant = attributes;
    else if (tag === 'GAP') next.isGap = true;
    else if (tag === 'MEDIA') renditions.push(attributes);
    else if (tag === 'DEFINE' && NAME && VALUE !== undefined) variables.set(NAME, VALUE);
    else if (tag === 'KEY' && (KEYFORMAT !== 'identity' || OTHER_SCHEME.test(URI ?? ''))) hasDrm = true;
    else if ((tag === 'KEY' || tag === 'MAP') && URI) uris.push(URI);
  }
  const chosen = chosenAmong(variants);
  for (const { uri, attributes } of chosen) {
    uris.push(uri);
    for (const { TYPE = '', URI, 'GROUP-ID': group } of renditions)
      if (URI && attributes[TYPE] === group) uris.push(URI);
  }
  if (hasDrm) return { uris: [], unread: 'The stream is protected by DRM, so none of it was fetched.' };
  if (uris.some((uri) => uri.includes('{$')))
    return { uris: [], unread: 'The playlist uses variables that cannot be filled in, so none of it was fetched.' };
  const isLive = chosen.length === 0 && !/^[ \t]*#EXT-X-(?:ENDLIST|PLAYLIST-TYPE:VOD)/m.test(text);
  return { uris, unread: isLive ? 'The stream is live, so only the segments that it listed were fetched.' : undefined };
}

export function streamReader({ resolver }: ReaderTools): FormatReader {
  return ({ url, body }) => {
    const reading = emptyReading('asset');
    const text = body.toString();
    // A plain M3U list has no such tag. It names whole files or radio stations, and no page needs those to be shown.
    if (text.includes('#EXT-X-')) {
      const { uris, unread } = readPlaylist(text);
      resolver.addTo(reading, uris.map(assetReference), url, 'utf-8');
      if (unread) reading.unread = unread;
    } else if (/<(?:\w+:)?(?:MPD|SmoothStreamingMedia)\b/.test(text))
      reading.unread = 'The stream is in DASH or Smooth Streaming, so only its manifest was fetched.';
    return reading;
  };
}
