// The module that a project's `runner` names. It extends the runner that the project would have had.
/* global mockFaultloc */

const { base, project } = JSON.parse(globalThis.__vitest_worker__.config.env.FAULTLOC_VITEST);
const exported = await import(/* @vite-ignore */ base);

export default mockFaultloc.vitest.extend(exported.TestRunner ?? exported.VitestTestRunner ?? exported.default, project);
