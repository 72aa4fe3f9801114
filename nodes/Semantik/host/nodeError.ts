import { NodeApiError, NodeOperationError, type INode } from 'n8n-workflow';
import type { Problem } from './problem';

export type NodeFailure = NodeApiError | NodeOperationError;

/** The one place where our errors become n8n's. */
export function toNodeError(node: INode, problem: Problem, itemIndex?: number): NodeFailure {
	const { message, description, request } = problem;
	const failure = request?.status
		? new NodeApiError(
				node,
				{ code: request.replyCode ?? request.code, request_id: request.requestId ?? null },
				{ message, description, httpCode: String(request.status), itemIndex },
			)
		: new NodeOperationError(node, message, { description, itemIndex });
	// n8n swaps a message that holds a word such as ECONNRESET for a stock one, last id and all.
	failure.message = message;
	Object.assign(failure.context, problem.context);
	return failure;
}
