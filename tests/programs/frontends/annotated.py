"""Uses each kind of annotation in NVIDIA's nvtx package."""
import nvtx


@nvtx.annotate("step", color=0x00FF00, domain="model", category="train")
def step():
    with nvtx.annotate("loss", domain="model", payload=1.5):
        nvtx.mark("seen", domain="model")


epoch = nvtx.start_range("epoch")
nvtx.push_range("batch", payload=7)
step()
nvtx.pop_range()
nvtx.end_range(epoch)
