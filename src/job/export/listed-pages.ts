// Which records belong in a list of a site's pages.
import type { Settings } from '../../options/settings.js';
import { type PageRecord, isStandIn, isSuccess } from '../../record.js';

const ASSET_TYPE = /^(?:image|font|audio|video)\/|^text\/css$|script$|font|wasm$/;

/** An asset that is in scope has no `role`, since a link could as well have led to it. Only its type tells. */
export function isListed(record: PageRecord, { assets }: Settings): boolean {
  const { status, role, contentType = '' } = record;
  return isSuccess(status) && !isStandIn(record) && role === undefined && !(assets && ASSET_TYPE.test(contentType));
}
