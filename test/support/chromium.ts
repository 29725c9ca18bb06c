// The machine's Chromium, for tests that look at pages as a user does.
import { findChromium } from '../../src/render/find-chromium.ts';
import { needs } from './programs.ts';

const chromiumPath = findChromium();

export const hasChromium = needs('Chromium', chromiumPath !== undefined, 'apt-get install chromium');

/** A Playwright `Browser` that contacts nothing by itself. The caller closes it. */
export async function launchChromium() {
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath: chromiumPath,
    chromiumSandbox: process.getuid?.() !== 0,
    args: ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'],
  });
}
