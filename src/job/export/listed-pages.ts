// Which records belong in a list of a site's pages.
import type { Settings } from '../../options/settings.js';
import { type PageRecord, isSuccess } from '../../record.js';

const ASSET_TYPE = /^(?:image|font|audio|video)\/|^text\/css$|script$|font|wasm$/;

/** An asset that is in scope has no `role`, since a link could as well have led to it. Only its type tells. */
export const isListed = ({ status, role, contentType = '' }: PageRecord, { assets }: Settings): boolean =>
  isSuccess(status) && role === undefined && !(assets && ASSET_TYPE.test(contentType));
