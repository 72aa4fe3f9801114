import type { INode } from 'n8n-workflow';
import { isObject } from '../api/json';

const holdsExpression = (value: unknown): boolean =>
	typeof value === 'string'
		? value.startsWith('=') && value.includes('{{')
		: typeof value === 'object' && value !== null && Object.values(value).some(holdsExpression);

/**
 * A node's parameters by dotted path, such as `options.ack`. An evaluation costs more than a
 * request, so a parameter without an expression is evaluated once for all items.
 */
export class Parameters {
	private readonly known = new Map<string, { expression: boolean; value?: unknown }>();

	constructor(
		private readonly node: INode,
		private readonly evaluate: (path: string, item: number) => unknown,
	) {}

	/** Nothing if the parameter is not set, or if its expression gave nothing. */
	get(path: string, item = 0): unknown {
		const { expression, value } = this.lookUp(path);
		return expression ? this.evaluate(path, item) : value;
	}

	isExpression(path: string): boolean {
		return this.lookUp(path).expression;
	}

	/** The number of rows in a list parameter. */
	rows(path: string): number {
		const saved = this.saved(path);
		return Array.isArray(saved) ? saved.length : 0;
	}

	/** Makes `read`, which depends on `paths` alone, run once if none of them has an expression. */
	perItem<T>(paths: string[], read: (item: number) => T): (item: number) => T {
		if (paths.some((path) => this.isExpression(path))) return read;
		let result: { value: T } | undefined;
		return (item) => (result ??= { value: read(item) }).value;
	}

	private saved(path: string): unknown {
		return path
			.split('.')
			.reduce<unknown>(
				(parent, key) =>
					isObject(parent) || Array.isArray(parent) ? Reflect.get(parent, key) : undefined,
				this.node.parameters,
			);
	}

	private lookUp(path: string): { expression: boolean; value?: unknown } {
		let entry = this.known.get(path);
		if (!entry) {
			const saved = this.saved(path);
			const expression = holdsExpression(saved);
			const constant = !expression && saved !== undefined;
			entry = { expression, value: constant ? this.evaluate(path, 0) : undefined };
			this.known.set(path, entry);
		}
		return entry;
	}
}
