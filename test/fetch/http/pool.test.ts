import { expect, test } from 'vitest';
import { Pool } from '../../../src/fetch/http/pool.ts';

function newPool() {
  const pool = new Pool();
  const closed = [];
  function addIdle(key) {
    const connection = { key, isSecure: true, destroy: () => (closed.push(key), pool.forget(connection)) };
    expect(pool.beginDial()).toBe(true);
    pool.endDial(connection);
    pool.offer(connection, true);
  }
  return { pool, closed, addIdle };
}

test('keeps a bounded number of idle connections, and closes the longest idle first', () => {
  const { pool, closed, addIdle } = newPool();
  addIdle('in use');
  pool.take('in use');
  for (let host = 0; host < 5000; host++) addIdle(`host ${host}`);
  expect(closed.length).toBeGreaterThanOrEqual(3800);
  expect(closed).toEqual(closed.map((_, host) => `host ${host}`));
  expect([pool.take('host 0'), pool.take('host 4999')?.key]).toEqual([undefined, 'host 4999']);
});

test('closes a connection that has been idle for a minute', () => {
  const { pool, closed, addIdle } = newPool();
  addIdle('early');
  pool.tick(40_000);
  addIdle('late');
  pool.tick(40_000);
  expect(closed).toEqual(['early']);
});

test('makes do with fewer sockets after a shortage, for a while', () => {
  const { pool, closed, addIdle } = newPool();
  for (const key of 'abcd') addIdle(key);
  pool.beginDial();
  pool.shrink();
  pool.endDial(undefined);
  pool.tick(100);
  expect(closed).toEqual(['a', 'b']);
  for (const key of 'cd') pool.take(key);
  expect(pool.beginDial()).toBe(false);
  pool.tick(20_000);
  expect(pool.beginDial()).toBe(true);
});
