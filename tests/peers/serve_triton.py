"""Run by PyTriton's own Python: serves a saved model from the Triton server that NVIDIA ships in that package."""

import os
import sys
import sysconfig
from pathlib import Path

import joblib
import numpy as np
from pytriton.decorators import batch
from pytriton.model_config import ModelConfig, Tensor
from pytriton.triton import Triton, TritonConfig


def main(folder, port):
    estimator = joblib.load(folder / "models.joblib")["gappy"]

    @batch
    def infer(measurements):
        return {"probabilities": estimator.predict_proba(measurements).astype(np.float64)}

    # Triton embeds Python, and must find this interpreter's library before the system's.
    os.environ["LD_LIBRARY_PATH"] = sysconfig.get_config_var("LIBDIR")
    config = TritonConfig(http_address="127.0.0.1", http_port=port, allow_grpc=False, allow_metrics=False)
    with Triton(config=config, workspace=folder / "workspace") as triton:
        triton.bind(
            model_name="gappy",
            infer_func=infer,
            inputs=[Tensor(name="measurements", dtype=np.float32, shape=(3,))],
            outputs=[Tensor(name="probabilities", dtype=np.float64, shape=(2,))],
            config=ModelConfig(max_batch_size=256),
        )
        triton.serve()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
