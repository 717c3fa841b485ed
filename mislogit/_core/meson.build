# One extension module for each src/NAME.pyx.
modules = [
  'adaptive_rule',
  'added',
  'augmented',
  'blas',
  'blocked',
  'callback',
  'candidate',
  'columns',
  'cut',
  'delegated',
  'dense',
  'descent',
  'design',
  'directions',
  'drops',
  'elimination',
  'expected_loss',
  'filters',
  'firth',
  'gathered',
  'groups',
  'hat_blocks',
  'inputs',
  'integrands',
  'interrupt',
  'lasso',
  'leftout',
  'likelihood',
  'linalg',
  'line_boxes',
  'line_sweep',
  'links',
  'local',
  'many',
  'memory',
  'neighbours',
  'newton',
  'objective',
  'pencil',
  'plane_search',
  'points',
  'products',
  'profile',
  'proportional',
  'pulse',
  'quadratic',
  'quadrature',
  'replicates',
  'residuals',
  'risk_groups',
  'roots',
  'ruud',
  'sandwich',
  'scaling',
  'scan',
  'scan_design',
  'settle',
  'simd',
  'sparse',
  'standardize',
  'steering',
  'sweep',
  'team',
  'thresholds',
  'wave',
]
# These have a .pxd and no .pyx.
headers = ['kernels']

fs = import('fs')
src = meson.project_source_root() / 'src'

# Cython looks for mislogit._core.NAME in mislogit/_core/NAME.pxd, so the build tree mirrors that.
declarations = [fs.copyfile('__init__.py')]
foreach name : modules + headers
  if fs.exists(src / name + '.pxd')
    declarations += fs.copyfile(src / name + '.pxd')
  endif
endforeach

numpy_dep = declare_dependency(
  compile_args: [
    '-I' + run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true).stdout().strip(),
    '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
  ],
)

checked = get_option('bounds_checks') ? 'True' : 'False'
directives = f'boundscheck=@checked@,initializedcheck=@checked@,wraparound=False,cdivision=True'
directives += ',auto_pickle=False,binding=False'
cython = meson.get_compiler('cython').cmd_array()

# Cython's support code, most of it for memoryviews, is compiled once here and not into every module.
generated = {
  'cython_support': custom_target(
    output: 'cython_support.c',
    command: [
      cython, 'generate-shared', '-X', directives, '--module-name', 'mislogit._core.cython_support', '@OUTPUT@',
    ],
  ),
}
foreach name : modules
  generated += {
    name: custom_target(
      input: src / name + '.pyx',
      output: name + '.c',
      depfile: name + '.c.dep',
      depends: declarations,
      command: [
        cython, '-3', '--depfile', '--fast-fail', '-X', directives, '--shared', 'mislogit._core.cython_support',
        '--module-name', 'mislogit._core.' + name, '-I', meson.project_build_root(), '@INPUT@', '-o', '@OUTPUT@',
      ],
    ),
  }
endforeach

foreach name, source : generated
  py.extension_module(name, source, dependencies: [numpy_dep, simd_dep], install: true, subdir: 'mislogit/_core')
endforeach
