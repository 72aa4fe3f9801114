/** The number changes with the shape of anything that is kept here, since releases may share it. */
const KEY = Symbol.for('n8n-nodes-semantik 6');

/**
 * One value for the whole process. Updating the package in the editor loads its modules again while
 * running triggers keep the old ones, so a module's own variable would exist twice.
 */
export function processWide<T>(name: string, make: () => T): T {
	const values = ((process as unknown as Record<symbol, Map<string, unknown>>)[KEY] ??= new Map());
	if (!values.has(name)) values.set(name, make());
	return values.get(name) as T;
}
