"""Writes bank_validation.csv and bank_test.csv, given the path of `bank.csv` from UCI's Bank Marketing data set."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

CUSTOMER = ["age", "job", "marital", "education", "default", "balance", "housing", "loan"]
# The length of the call is left out, because it is not known before the call is made.
CONTACTS = ["contact", "day", "month", "campaign", "pdays", "previous", "poutcome"]
MODELS = {
    "champion": (CUSTOMER, make_pipeline(StandardScaler(), LogisticRegression())),
    "challenger": (CUSTOMER + CONTACTS, RandomForestClassifier(500, min_samples_leaf=5, random_state=0)),
}

bank = pl.read_csv(sys.argv[1], separator=";")
labels = (bank["y"] == "yes").to_numpy()
train, held_out = train_test_split(np.arange(len(bank)), train_size=1 / 3, stratify=labels, random_state=0)
validation, test = train_test_split(held_out, train_size=1 / 2, stratify=labels[held_out], random_state=0)

table = bank.with_row_index("id").select("id", "age", "marital", "education", label="y")
for name, (columns, model) in MODELS.items():
    features = bank[columns].to_dummies(pl.selectors.string()).to_numpy()
    scores = model.fit(features[train], labels[train]).predict_proba(features)[:, 1]
    table = table.with_columns(pl.Series(name, scores.round(5)))
for name, rows in (("validation", validation), ("test", test)):
    table[np.sort(rows)].write_csv(Path(__file__).with_name(f"bank_{name}.csv"))
