import { NodeApiError, NodeOperationError, type INode } from 'n8n-workflow';
import { SemantikError } from '../api/errors';

export type NodeFailure = NodeApiError | NodeOperationError;

/** The one place where our errors become n8n's. n8n's own, such as an expression's, pass through. */
export function toNodeError(node: INode, error: unknown, itemIndex?: number): NodeFailure {
	if (!(error instanceof SemantikError)) {
		return error instanceof Error && 'context' in error
			? (error as NodeFailure)
			: new NodeOperationError(node, error as Error, { itemIndex });
	}
	const { message, description, status, code, requestId } = error;
	const failure = status
		? new NodeApiError(
				node,
				{ code, request_id: requestId ?? null },
				{ message, description, httpCode: String(status), itemIndex },
			)
		: new NodeOperationError(node, message, { description, itemIndex });
	// n8n swaps a message that holds a word such as ECONNRESET for a stock one, last id and all.
	failure.message = message;
	return failure;
}
