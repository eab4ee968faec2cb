import pytest

from support_extras.course.course import all_parts
from tools.files import InputError


@pytest.fixture(params=all_parts().values(), ids=lambda part: part.folder.name)
def part(request):
    for name in "checks", "demo":
        try:
            request.param.load(name)
        except InputError as error:
            if request.param.number <= 7:  # the core parts need no extra
                raise
            pytest.skip(str(error))
    return request.param
