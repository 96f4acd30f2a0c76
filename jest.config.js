export default {
  testEnvironment: 'node',
  roots: ['test'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '^.+\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  globalSetup: './test/support/start-servers.js',
  globalTeardown: './test/support/stop-servers.js',
  testTimeout: 120_000,
  // Much of the time goes on waiting for timeouts and restarts, so more workers than cores pay.
  maxWorkers: 3,
};
