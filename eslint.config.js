import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

const PURE = ['sql', 'time', 'model', 'plan', 'lint'];
const FRONT_ENDS = ['cli', 'web'];
const INNER = [
  'project',
  'assets',
  'sensors',
  'state',
  'warehouse',
  'quality',
  'contracts',
  'reconcile',
  'diff',
  'foreign',
  'unit-tests',
  'deploy',
  'janitor',
  'notify',
  'local',
  'temporal',
];

const folders = (names) => names.map((name) => `src/${name}/**`);
const inFolders = (names) => `^\\..*/(${names.join('|')})/`;
const forbid = (...patterns) => ({ '@typescript-eslint/no-restricted-imports': ['error', { patterns }] });

export default defineConfig(
  { ignores: ['dist', 'coverage', '**/.tidemark'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}', 'workflows/**/*.ts', 'activities/**/*.ts', 'worker.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      '@typescript-eslint/no-confusing-void-expression': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  { files: ['test/**/*.ts'], extends: [typescript.configs.recommended], languageOptions: { globals: globals.jest } },

  // Imports point from the front ends towards the pure folders, never back.
  {
    files: folders(PURE),
    rules: forbid(
      { regex: inFolders([...INNER, 'api', ...FRONT_ENDS]), message: 'The pure folders import only each other.' },
      { regex: '^(pg|@temporalio/.*|node:(?!crypto$).*)$', message: 'The pure folders do no input or output.' },
    ),
  },
  {
    files: folders(INNER),
    rules: forbid({ regex: inFolders(['api', ...FRONT_ENDS]), message: 'Only the front ends import the API.' }),
  },
  { files: folders(['api']), rules: forbid({ regex: inFolders(FRONT_ENDS), message: 'The API knows no front end.' }) },
  {
    files: folders(FRONT_ENDS),
    rules: forbid({
      regex: inFolders(['state', 'warehouse', 'deploy', 'janitor', 'api']),
      message: 'Use the public API.',
    }),
  },
  {
    files: ['workflows/**'],
    rules: forbid({
      regex: '^(?!\\./|@temporalio/workflow$|\\.\\./src/words\\.ts$)',
      allowTypeImports: true,
      message: 'Workflows import only types and pure code.',
    }),
  },
);
