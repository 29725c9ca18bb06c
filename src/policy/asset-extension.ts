import { pathOf } from './identity.js';

const ASSET_PATH =
  /^[^?]*\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp|css|m?js|woff2?|[ot]tf|eot|mp[34]|webm|ogg|wav|vtt|webmanifest)(?:\?|$)/i;

/** Whether a URL's extension is that of an image, a script, a style, a font or media. */
export const hasAssetExtension = (url: string): boolean => ASSET_PATH.test(pathOf(url));
