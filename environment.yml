name: osdg-kit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - altair>=6
  - anywidget>=0.9
  - charset-normalizer>=3.3
  - filelock>=3.13
  - ipywidgets>=8.1
  - jupyterlab>=4.2
  - litellm>=1.82.6,!=1.82.7,!=1.82.8
  - numpy>=2
  - openpyxl>=3.1
  - pandas>=2.2
  - python-docx>=1.1
  - python-dotenv>=1
  - scipy>=1.13
  - threadpoolctl>=3.5
  - tiktoken>=0.7
  - tqdm>=4.66
  - vl-convert-python>=1.8
  - hypothesis
  - nbval>=0.11
  - pytest
  - pytest-xdist
  - pip
  - pip:
      - -e .
