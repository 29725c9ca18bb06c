// Lines of a CDXJ index, in the form that Webrecorder's tools write and look up.
import { type WarcHead, httpHeader } from '../../warc/reader.js';
import { type WarcLocation, timestampOf } from '../../warc/writer.js';
import { mediaTypeOf } from '../../page/media-type.js';

const STATUS = /^\S+ (\d+)/;

/** The sort key (SURT) of a URL. For `https://www.example.com:8443/A?z=1&a=2` it is `com,example:8443)/a?a=2&z=1`. */
function keyOf(url: string): string {
  const { hostname, port, pathname, search } = new URL(url.toLowerCase());
  const host = hostname
    .replace(/^www\d*\./, '')
    .split('.')
    .reverse()
    .join(',');
  const query = search && `?${search.slice(1).split('&').sort().join('&')}`;
  return `${host}${port && `:${port}`})${pathname}${query}`;
}

export function indexLine(head: WarcHead, { file, offset, length }: WarcLocation): string {
  const url = head.fields['warc-target-uri']!;
  const date = head.fields['warc-date']!;
  const json = JSON.stringify({
    url,
    mime: mediaTypeOf(httpHeader(head, 'content-type')) ?? 'unk',
    status: STATUS.exec(head.httpHead)?.[1],
    digest: head.fields['warc-payload-digest']?.replace('sha1:', ''),
    length: String(length),
    offset: String(offset),
    filename: file,
  });
  return `${keyOf(url)} ${timestampOf(date)} ${json}`;
}
