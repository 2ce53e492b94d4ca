def grouped_weight_grad(x, grad_out, tokens_per_expert):
    """The gradient of each expert's weight. Rows are sorted by expert."""
    grad_weight = x.new_empty(len(tokens_per_expert), x.shape[1], grad_out.shape[1])
    start = 0
    for expert, count in enumerate(tokens_per_expert.tolist()):
        if count == 0:
            continue
        rows = slice(start, start + count)
        grad_weight[expert] = x[rows].float().T @ grad_out[rows].float()
        start += count
    return grad_weight
