// What a project's files get when they import `tidemark`, wherever the package is installed.
export { defineMacro } from '../project/macros/define-macro.ts';
export { defineSensor } from '../sensors/define-sensor.ts';
export { column } from './columns.ts';
export { daily, defineAsset, hourly, monthly, weekly } from './define-asset.ts';
export { defineCheck } from './define-check.ts';
export { defineResources } from './define-resources.ts';
