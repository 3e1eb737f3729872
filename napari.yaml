name: napari-dental
display_name: Dental
categories: [Annotation, Measurement]
contributions:
  commands:
    - id: napari-dental.read
      title: Read a radiograph
      python_name: napari_dental.viewer.images:get_reader
    - id: napari-dental.read_result
      title: Read a saved result with its image
      python_name: napari_dental.viewer.opening:get_reader
    - id: napari-dental.write_result
      title: Save the result
      python_name: napari_dental.viewer.saving:write_result
    - id: napari-dental.write_table
      title: Save the table
      python_name: napari_dental.viewer.saving:write_table
    - id: napari-dental.write_report
      title: Save the report
      python_name: napari_dental.viewer.saving:write_report
    - id: napari-dental.write_drawing
      title: Save the drawing
      python_name: napari_dental.viewer.saving:write_drawing
    - id: napari-dental.write_markups
      title: Save 3D Slicer markups
      python_name: napari_dental.viewer.saving:write_markups
    - id: napari-dental.batch_widget
      title: Run, review and export a batch
      python_name: napari_dental.viewer.batch.panel:BatchPanel
    - id: napari-dental.compare_widget
      title: Compare methods and readers
      python_name: napari_dental.viewer.compare.panel:ComparePanel
    - id: napari-dental.teach_widget
      title: Practise, demonstrate and make lessons
      python_name: napari_dental.viewer.teach.panel:TeachPanel
    - id: napari-dental.train_widget
      title: Fine-tune on your own images
      python_name: napari_dental.viewer.train_panel:TrainPanel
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
    - command: napari-dental.read_result
      filename_patterns: ["*.dental.json"]
  writers:
    - command: napari-dental.write_result
      display_name: Dental result
      filename_extensions: [".dental.json"]
      layer_types: ["image*", "points*", "shapes*", "vectors*"]
    - command: napari-dental.write_table
      display_name: Dental table
      filename_extensions: [".dental.csv"]
      layer_types: ["image*", "points*", "shapes*", "vectors*"]
    - command: napari-dental.write_report
      display_name: Dental report
      filename_extensions: [".dental.html"]
      layer_types: ["image*", "points*", "shapes*", "vectors*"]
    - command: napari-dental.write_drawing
      display_name: Dental drawing at true size
      filename_extensions: [".dental.svg"]
      layer_types: ["image*", "points*", "shapes*", "vectors*"]
    - command: napari-dental.write_markups
      display_name: 3D Slicer markups
      filename_extensions: [".mrk.json"]
      layer_types: ["image*", "points*", "shapes*", "vectors*"]
  widgets:
    - command: napari-dental.cephalogram_widget
      display_name: Cephalogram
    - command: napari-dental.root_canal_widget
      display_name: Root canal
    - command: napari-dental.batch_widget
      display_name: Batch
    - command: napari-dental.compare_widget
      display_name: Compare
    - command: napari-dental.teach_widget
      display_name: Teach
    - command: napari-dental.train_widget
      display_name: Train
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
