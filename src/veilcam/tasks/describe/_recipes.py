"""The ways of training a vision-language model's LoRA that can be named."""

import math

from veilcam.formats import Recipe
from veilcam.tasks import RecipeName
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.describe.options import DescribeOptions

_LIGHT = Recipe(learning_rate=2e-3, batch=8)
_LIGHT_ANSWERS_PER_STEP, _LIGHT_STEPS = 30, (100, 3000)
# SP-VLM states no recipe, so this is a usual one for a LoRA. The shortcut counts as new layers.
_FULL_SIZE = Recipe(learning_rate=1e-4, new_layers=10, weight_decay=0, batch=8, accumulate=4)
_FULL_SIZE_EPOCHS = 3


def with_default_recipe(options: DescribeOptions, shape: Architecture) -> DescribeOptions:
    """Return the options with the recipe that suits the model, unless they name one."""
    if "recipe" in options.model_fields_set:
        return options
    name: RecipeName = shape.defaults.get("recipe", options.recipe)
    return options.model_copy(update={"recipe": name})


def plan_training(options: DescribeOptions, answers: int, trainable: int) -> tuple[Recipe, int]:
    """Return the recipe and its steps, for so many `answers`, of which some are `trainable`."""
    changes = options.model_dump(
        include={"batch", "accumulate", "learning_rate"}, exclude_none=True
    )
    recipe = (_FULL_SIZE if options.full_size else _LIGHT).model_copy(update=changes)
    if options.full_size:
        steps = math.ceil(_FULL_SIZE_EPOCHS * trainable / recipe.batch)
    else:
        steps = min(max(answers // _LIGHT_ANSWERS_PER_STEP, _LIGHT_STEPS[0]), _LIGHT_STEPS[1])
    return recipe, options.steps or steps
