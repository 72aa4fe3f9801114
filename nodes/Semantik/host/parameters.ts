import type { INode, INodeExecutionData } from 'n8n-workflow';
import { stepsOf, valueAt } from './paths';
import { explain } from './problem';
import { isBlank } from './values';

const holdsExpression = (value: unknown): boolean =>
	typeof value === 'string'
		? value.startsWith('=') && value.includes('{{')
		: typeof value === 'object' && value !== null && Object.values(value).some(holdsExpression);

/** What dragging an input field into a parameter writes: `{{ $json.a.b }}` or `{{ $json['a b'] }}`. */
const DRAGGED =
	/^=\{\{ *\$json((?:\.[a-z_]\w*|\[(?:0|[1-9]\d*|'[^'\\{}]*'|"[^"\\{}]*")\])+) *\}\}$/i;

const UNEVALUATED = /\{\{\s*\$(?:json\b|input\.|node\[|fromAI\(|now\b|today\b|\()/;

/** Text, a number or a vector: what an expression would hand on unchanged. */
const isPlain = (value: unknown): boolean =>
	typeof value === 'string' ||
	Number.isFinite(value) ||
	(Array.isArray(value) && value.every(Number.isFinite));

const withoutSpace = (text: string): string => text.replace(/\s+/g, '');

/** Evaluates the expression of a parameter for an item. */
export type Evaluate = (path: string, item: number) => unknown;

interface Known {
	expression: boolean;
	value?: unknown;
	/** The steps to the input field, if the expression does no more than name one. */
	steps?: string[];
	/** The text around its expressions, without white space. */
	around?: string;
}

/**
 * A node's parameters by dotted path, such as `options.ack`. An evaluation costs more than a
 * request, so a fixed value is taken as it is saved, and a dragged field is read
 * straight from `items`, which must be what `$json` stands for.
 */
export class Parameters {
	private readonly known = new Map<string, Known>();
	private readonly savedValues = new Map<string, unknown>();
	private readonly results = new Map<object, unknown>();

	constructor(
		private readonly node: INode,
		private readonly evaluate: Evaluate,
		private readonly items: INodeExecutionData[] = [],
	) {}

	/** Evaluates every expression at once, and keeps each value or error for when it is read. */
	static evaluatedNow(node: INode, evaluate: Evaluate): Parameters {
		const results = new Map<string, () => unknown>();
		function visit(saved: unknown, path: string): void {
			if (typeof saved === 'object' && saved !== null)
				for (const [name, each] of Object.entries(saved))
					visit(each, path ? `${path}.${name}` : name);
			if (typeof saved !== 'string' || !saved.startsWith('=')) return;
			try {
				const value = evaluate(path, 0);
				results.set(path, () => value);
			} catch (error) {
				results.set(path, () => {
					throw explain(error, 'trigger');
				});
			}
		}
		visit(node.parameters, '');
		return new Parameters(node, (path) =>
			(results.get(path) ?? (() => valueAt(node.parameters, path.split('.'))))(),
		);
	}

	/** The same parameters with each expression changed by `rewrite`. `evaluate` takes one without its "=". */
	rewritten(
		rewrite: (expression: string) => string,
		evaluate: (expression: string, item: number) => unknown,
	): Parameters {
		const parameters = JSON.parse(JSON.stringify(this.node.parameters), (_, value) =>
			typeof value === 'string' && holdsExpression(value) ? rewrite(value) : value,
		);
		const evaluatePath: Evaluate = (path, item) => {
			const saved = valueAt(parameters, path.split('.'));
			const isChanged = typeof saved === 'string' && saved !== this.saved(path);
			return isChanged ? evaluate(saved.slice(1), item) : this.evaluate(path, item);
		};
		return new Parameters({ ...this.node, parameters }, evaluatePath, this.items);
	}

	/** Nothing if the parameter is not set, or if its expression gave nothing. */
	get(path: string, item = 0): unknown {
		const { expression, value, steps } = this.lookUp(path);
		if (!expression) return value;
		const field = steps && valueAt(this.items[item]?.json, steps);
		return isPlain(field) ? field : this.evaluate(path, item);
	}

	/** The steps to the input field that the parameter's expression names, if it does no more. */
	draggedField(path: string): string[] | undefined {
		return this.lookUp(path).steps;
	}

	/** Whether an expression was typed into a field that is set to Fixed. */
	isUnevaluated(path: string): boolean {
		const saved = this.saved(path);
		return typeof saved === 'string' && !saved.startsWith('=') && UNEVALUATED.test(saved);
	}

	isExpression(path: string): boolean {
		return this.lookUp(path).expression;
	}

	/**
	 * Whether `value` came from an expression that found nothing. That takes in text around
	 * expressions that all found nothing, unless the field holds `code`.
	 */
	gaveNothing(path: string, value: unknown, code = false): boolean {
		if (!this.isExpression(path)) return false;
		return isBlank(value) || (!code && this.isBareTemplate(path, value));
	}

	/** Whether `value` is no more than the text that stands around the expressions of `path`. */
	isBareTemplate(path: string, value: unknown): boolean {
		const { around } = this.lookUp(path);
		if (!around || typeof value !== 'string') return false;
		// The start of a long text is enough to tell that it is more.
		return around.startsWith(withoutSpace(value.slice(0, 1000))) && withoutSpace(value) === around;
	}

	isSet(path: string): boolean {
		return this.saved(path) !== undefined;
	}

	/** The number of rows in a list parameter. */
	rows(path: string): number {
		const saved = this.saved(path);
		return Array.isArray(saved) ? saved.length : 0;
	}

	/** Calls `read` the first time for `key`, and gives the same result from then on. */
	remember<T>(key: object, read: () => T): T {
		if (!this.results.has(key)) this.results.set(key, read());
		return this.results.get(key) as T;
	}

	/** For a `read` that depends on `paths` alone: once for all items, unless one has an expression. */
	once<T>(key: object, paths: string | string[], read: () => T): T {
		if (this.results.has(key)) return this.results.get(key) as T;
		const varies =
			typeof paths === 'string'
				? this.isExpression(paths)
				: paths.some((path) => this.isExpression(path));
		return varies ? read() : this.remember(key, read);
	}

	/** As it is in the workflow, with any expression unevaluated. */
	saved(path: string): unknown {
		if (!this.savedValues.has(path))
			this.savedValues.set(path, valueAt(this.node.parameters, path.split('.')));
		return this.savedValues.get(path);
	}

	private lookUp(path: string): Known {
		let entry = this.known.get(path);
		if (!entry) {
			const saved = this.saved(path);
			const expression = holdsExpression(saved);
			// Such as a text that was switched to an expression, and has no braces.
			const plain = typeof saved === 'string' ? !saved.startsWith('=') : typeof saved !== 'object';
			const dragged = typeof saved === 'string' ? DRAGGED.exec(saved)?.[1] : undefined;
			const value = expression || plain || Array.isArray(saved) ? saved : this.evaluate(path, 0);
			entry = { expression, value, steps: dragged ? stepsOf(dragged) : undefined };
			if (expression && typeof saved === 'string')
				entry.around = withoutSpace(saved.slice(1).replace(/\{\{.*?\}\}/gs, ''));
			this.known.set(path, entry);
		}
		return entry;
	}
}
