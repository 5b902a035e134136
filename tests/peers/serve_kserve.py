"""Run by KServe's own Python: serves the saved models through the helpers that its scikit-learn runtime uses."""

import sys
from pathlib import Path

import joblib
import uvicorn
from fastapi import FastAPI
from kserve import Model, ModelRepository
from kserve.protocol.dataplane import DataPlane
from kserve.protocol.model_repository_extension import ModelRepositoryExtension
from kserve.protocol.rest.server import RESTServer
from kserve.utils.utils import get_predict_input, get_predict_response


class Estimator(Model):
    def __init__(self, name, estimator):
        super().__init__(name)
        self.estimator, self.ready = estimator, True

    def predict(self, payload, headers=None):
        return get_predict_response(payload, self.estimator.predict_proba(get_predict_input(payload)), self.name)


def main(folder, port):
    models = ModelRepository()
    for name, estimator in joblib.load(folder / "models.joblib").items():
        models.update(Estimator(name, estimator))
    # KServe's own launcher listens on every interface, so its application is served here on loopback.
    app = FastAPI()
    server = RESTServer("", DataPlane(models), ModelRepositoryExtension(models), port)
    server._register_endpoints(app)
    server._add_exception_handlers(app)
    uvicorn.run(app, host="127.0.0.1", port=port)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
