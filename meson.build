project(
  'mislogit', 'c', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')

if host_machine.system() == 'windows'
  add_project_arguments('-D_USE_MATH_DEFINES', language: 'c')  # for M_PI
endif

subdir('src/simd')
subdir('mislogit/_core')

install_subdir(
  'mislogit',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_files: ['_core/meson.build'],
)
