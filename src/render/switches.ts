// Chromium's command line. With it Chromium can reach nothing by itself: no host name resolves, not even its proxy's.
// A page's requests are answered over DevTools, and its WebSockets go through socket-proxy.ts.

export const NOWHERE = 'nowhere.invalid:1';
/** Without this, requests for loopback skip a proxy. */
export const NO_BYPASS = '<-loopback>';
export const SCREEN = { width: 1280, height: 900 };
const SCRIPT_HEAP_MB = 1024;

const FEATURES_OFF = [
  // The crawl's address guard decides on private addresses. Chromium would refuse what --allow-private permits.
  'LocalNetworkAccessChecks',
  'LocalNetworkAccessChecksWebSockets',
  'BlockInsecurePrivateNetworkRequests',
  // A page is run under the URL that it was fetched from, and only when its turn has come.
  'HttpsUpgrades',
  'HttpsFirstBalancedModeAutoEnable',
  'Prerender2',
  // A sandboxed frame in its own process would start before its requests could be intercepted.
  'IsolateSandboxedIframes',
  // A tab keeps its process and its frame from page to page.
  'BackForwardCache',
  'ProactivelySwapBrowsingInstance',
  'RenderDocument',
  'SpareRendererForSitePerProcess',
  // The address bar's own pages, which cost each tab a process and half a second.
  'AimEnabled',
  'InitialWebUI',
  'PreloadTopChromeWebUI',
  'WebUIOmniboxAimPopup',
  'WebUIOmniboxFullPopup',
  'WebUIOmniboxPopup',
  // Features that only serve a person at the screen.
  'AutofillServerCommunication',
  'MediaRouter',
  'OptimizationHints',
  'PaintHolding',
  'Translate',
];

export function switchesFor(profileDir: string, userAgent: string, insecure: boolean, sandbox: boolean): string[] {
  return [
    '--headless',
    `--screen-info={${SCREEN.width}x${SCREEN.height}}`,
    // A page is laid out for the whole screen (see tab.ts). Only what the window shows of it is drawn.
    '--window-size=200,200',
    '--hide-scrollbars',
    '--remote-debugging-pipe',
    `--user-data-dir=${profileDir}`,
    `--user-agent=${userAgent}`,
    ...(sandbox ? [] : ['--no-sandbox']),
    ...(insecure ? ['--ignore-certificate-errors'] : []),

    `--proxy-server=${NOWHERE}`,
    `--proxy-bypass-list=${NO_BYPASS}`,
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    // The first is Chrome's spelling, the second that of its headless shell.
    '--webrtc-ip-handling-policy=disable_non_proxied_udp',
    '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-breakpad',

    `--disable-features=${FEATURES_OFF.join(',')}`,
    // A script that is compiled on another thread cannot be seen to be under way, so its page would be read without it.
    `--js-flags=--no-script-streaming --max-old-space-size=${SCRIPT_HEAP_MB}`,
    '--disable-back-forward-cache',
    '--disable-background-timer-throttling',
    '--disable-backgrounding-occluded-windows',
    '--disable-renderer-backgrounding',
    '--disable-component-extensions-with-background-pages',
    '--disable-default-apps',
    '--disable-dev-shm-usage',
    '--disable-extensions',
    '--disable-field-trial-config',
    '--disable-gpu',
    '--disable-hang-monitor',
    '--disable-popup-blocking',
    '--mute-audio',
    '--no-default-browser-check',
    '--no-first-run',
    '--no-startup-window',
    '--password-store=basic',
    '--use-mock-keychain',
  ];
}
