import { defineConfig } from 'vitest/config';

// Time-outs only end a hang: no test judges speed.
export default defineConfig({
  test: { include: ['test/**/*.test.ts'], testTimeout: 180_000, hookTimeout: 90_000, maxWorkers: 3 },
});
