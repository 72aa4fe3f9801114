const suite = process.env.SEMANTIK_SUITE ?? 'quick';

// Any test file runs in one of the first two suites, unless it is listed for one of these.
const OWN_FILES = {
	meaning: ['meaning'],
	editor: ['editor'],
	install: ['install', 'docker'],
	queue: ['queue', 'postgres'],
};
const pathsOf = (names) => names.map((name) => `<rootDir>/e2e/${name}.test.js`);
const FILES = {
	quick: { testMatch: ['<rootDir>/**/*.test.js'], testPathIgnorePatterns: ['<rootDir>/e2e/'] },
	e2e: {
		testMatch: ['<rootDir>/e2e/**/*.test.js'],
		testPathIgnorePatterns: pathsOf(Object.values(OWN_FILES).flat()),
	},
	live: { testMatch: ['<rootDir>/contract/**/*.test.js'] },
};

module.exports = {
	...(FILES[suite] ?? { testMatch: pathsOf(OWN_FILES[suite]) }),
	// Tests load the compiled package, as n8n does.
	transform: {},
	testEnvironment: '<rootDir>/support/loadOnce/environment.js',
	moduleNameMapper: { '^(n8n-core|n8n-workflow|undici)$': '<rootDir>/support/loadOnce/$1.js' },
	// Each use of a global is slow in jest's sandbox, unless it is listed here.
	sandboxInjectedGlobals: ['Array', 'JSON', 'Math', 'Number', 'Object', 'Promise'],
	// The quick tests wait for a third of their time. The others run one real n8n at a time.
	maxWorkers: suite === 'quick' ? 4 : 1,
	// Room for a machine that is several times slower.
	testTimeout: suite === 'quick' ? 240_000 : 900_000,
	verbose: suite !== 'quick',
	// A test that fails half way may leave a server open.
	forceExit: suite !== 'quick',
};
