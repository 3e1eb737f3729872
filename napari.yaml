name: napari-dental
display_name: Dental
categories: [Annotation, Measurement]
contributions:
  commands:
    - id: napari-dental.read
      title: Read a radiograph
      python_name: napari_dental.viewer.images:get_reader
    - id: napari-dental.cephalogram_widget
      title: Trace a cephalogram
      python_name: napari_dental.viewer.cephalogram.panel:CephalogramPanel
    - id: napari-dental.root_canal_widget
      title: Grade root-canal fillings
      python_name: napari_dental.viewer.root_canal.panel:RootCanalPanel
    - id: napari-dental.sample_cephalogram
      title: Open the synthetic cephalogram
      python_name: napari_dental.viewer.images:sample_cephalogram
    - id: napari-dental.sample_under
      title: Open the synthetic underfilled root
      python_name: napari_dental.viewer.images:sample_under
    - id: napari-dental.sample_correct
      title: Open the synthetic correctly filled root
      python_name: napari_dental.viewer.images:sample_correct
    - id: napari-dental.sample_over
      title: Open the synthetic overfilled root
      python_name: napari_dental.viewer.images:sample_over
  readers:
    - command: napari-dental.read
      filename_patterns: ["*.dcm", "*.dicom", "*.png", "*.jpg", "*.jpeg", "*.tif", "*.tiff", "*.bmp"]
  widgets:
    - command: napari-dental.cephalogram_widget
      display_name: Cephalogram
    - command: napari-dental.root_canal_widget
      display_name: Root canal
  sample_data:
    - command: napari-dental.sample_cephalogram
      key: cephalogram
      display_name: Cephalogram (synthetic)
    - command: napari-dental.sample_under
      key: under
      display_name: Periapical, underfilled (synthetic)
    - command: napari-dental.sample_correct
      key: correct
      display_name: Periapical, correctly filled (synthetic)
    - command: napari-dental.sample_over
      key: over
      display_name: Periapical, overfilled (synthetic)
