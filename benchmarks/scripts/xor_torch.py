"""xor.da in PyTorch."""

import torch

torch.manual_seed(1)
X = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])
y = torch.tensor([[0.0], [1], [1], [0]])
net = torch.nn.Sequential(torch.nn.Linear(2, 8), torch.nn.ReLU(), torch.nn.Linear(8, 1))
optimizer = torch.optim.SGD(net.parameters(), lr=0.5)
for _ in range(2000):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(net(X), y)
    torch.autograd.backward(loss)
    optimizer.step()
assert loss < 1e-6
print(net(X).tolist())
