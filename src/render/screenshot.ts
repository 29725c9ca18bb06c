// Takes a picture of a whole page.
import type { DevToolsSession } from './devtools.js';

/** Chromium holds the whole picture in memory, at four bytes a pixel, and many viewers refuse a taller one. */
const MAX_HEIGHT = 16_384;
const MAX_WIDTH = 4096;

export interface Screenshot {
  png: Buffer;
  /** The page is taller or wider than the picture. */
  isCut: boolean;
}

export async function takeScreenshot(page: DevToolsSession): Promise<Screenshot> {
  const { cssContentSize: size } = await page.send('Page.getLayoutMetrics');
  const width = Math.min(Math.ceil(size.width), MAX_WIDTH);
  const height = Math.min(Math.ceil(size.height), MAX_HEIGHT);
  const { data } = await page.send('Page.captureScreenshot', {
    clip: { x: 0, y: 0, width, height, scale: 1 },
    captureBeyondViewport: true,
  });
  return { png: Buffer.from(data, 'base64'), isCut: size.width > MAX_WIDTH || size.height > MAX_HEIGHT };
}
