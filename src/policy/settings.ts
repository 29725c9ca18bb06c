// oxlint-disable-next-line layers/imports
export * from '../options/settings.js';
