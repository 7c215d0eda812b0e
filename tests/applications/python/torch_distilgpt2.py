# needs: numpy torch transformers
"""A pretrained language model gives the same logits on the device as on the CPU."""

import torch
from _check import finish, near, same
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"

tokens = AutoTokenizer.from_pretrained(MODEL)("The quick brown fox jumps over the lazy", return_tensors="pt")
model = AutoModelForCausalLM.from_pretrained(MODEL).eval()
with torch.no_grad():
    wanted = model(**tokens).logits
    found = model.cuda()(**tokens.to("cuda")).logits
print(f"{wanted.numel()} logits, of up to {wanted.abs().max():.0f}, differ by {(found.cpu() - wanted).abs().max():.1e}")
near("logits", found, wanted, 1e-4)
same("likeliest tokens", found.argmax(-1), wanted.argmax(-1))
finish()
